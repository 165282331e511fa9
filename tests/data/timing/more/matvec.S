	.text
	.balign	16
	.globl	kernel
	.type	kernel, @function
kernel:
	addi	a5,a1,79
	div	t0,a5,a1
	li	a3,80
	li	a7,96
	mul	a4,t0,a0
	add	t2,t0,a4
	ble	t2,a3,.L2
	li	t2,80
.L2:
	bge	a4,t2,.L39
	mul	a1,a4,a7
	li	t1,8192
	addi	a0,t1,808
	add	a6,a4,a0
	li	a4,36864
	li	a5,32768
	addi	a0,a4,-864
	slli	a3,a6,2
	slli	t2,t2,2
	add	a6,a2,a0
	addi	t1,a5,-768
	slli	t0,a7,2
	add	a5,a2,t1
	add	a6,t2,a6
	li	t2,-32768
	add	a3,a2,a3
	slli	a1,a1,2
	add	a0,a5,t0
	addi	t2,t2,768
.L40:
	ble	a7,zero,.L46
	addi	sp,sp,-32
	sw	s0,28(sp)
	sw	s1,24(sp)
	fsw	fs2,12(sp)
.L6:
	add	a5,a2,t1
	sub	s0,a0,a5
	addi	s1,s0,-4
	srli	a4,s1,2
	addi	s0,a4,1
	andi	a4,s0,7
	fmv.w.x	ft3,zero
	add	s0,a1,t2
	beq	a4,zero,.L5
	li	s1,1
	beq	a4,s1,.L30
	li	s1,2
	beq	a4,s1,.L31
	li	s1,3
	beq	a4,s1,.L32
	li	s1,4
	beq	a4,s1,.L33
	li	s1,5
	beq	a4,s1,.L34
	li	s1,6
	beq	a4,s1,.L35
	add	a4,a5,s0
	flw	ft4,0(a5)
	flw	ft8,0(a4)
	addi	a5,a5,4
	fmadd.s	ft3,ft8,ft4,ft3
.L35:
	add	s1,a5,s0
	flw	fs2,0(a5)
	flw	ft9,0(s1)
	addi	a5,a5,4
	fmadd.s	ft3,ft9,fs2,ft3
.L34:
	add	a4,a5,s0
	flw	ft10,0(a5)
	flw	ft11,0(a4)
	addi	a5,a5,4
	fmadd.s	ft3,ft11,ft10,ft3
.L33:
	add	s1,a5,s0
	flw	ft4,0(a5)
	flw	ft8,0(s1)
	addi	a5,a5,4
	fmadd.s	ft3,ft8,ft4,ft3
.L32:
	add	a4,a5,s0
	flw	fs2,0(a5)
	flw	ft9,0(a4)
	addi	a5,a5,4
	fmadd.s	ft3,ft9,fs2,ft3
.L31:
	add	s1,a5,s0
	flw	ft10,0(a5)
	flw	ft11,0(s1)
	addi	a5,a5,4
	fmadd.s	ft3,ft11,ft10,ft3
.L30:
	add	a4,a5,s0
	flw	ft4,0(a5)
	flw	ft8,0(a4)
	addi	a5,a5,4
	fmadd.s	ft3,ft8,ft4,ft3
	beq	a0,a5,.L7
.L5:
	add	s1,a5,s0
	flw	fs2,0(a5)
	flw	ft9,0(s1)
	flw	ft10,4(a5)
	flw	ft8,4(s1)
	fmadd.s	ft11,ft9,fs2,ft3
	flw	ft4,8(s1)
	flw	fs2,8(a5)
	flw	ft3,12(s1)
	addi	a5,a5,32
	fmadd.s	ft9,ft8,ft10,ft11
	flw	ft11,-20(a5)
	flw	ft10,-16(a5)
	fmadd.s	ft8,ft4,fs2,ft9
	flw	ft9,16(s1)
	flw	fs2,-12(a5)
	flw	ft4,24(s1)
	fmadd.s	ft3,ft3,ft11,ft8
	flw	ft8,20(s1)
	flw	ft11,-8(a5)
	fmadd.s	ft9,ft9,ft10,ft3
	flw	ft10,-4(a5)
	flw	ft3,28(s1)
	fmadd.s	fs2,ft8,fs2,ft9
	fmadd.s	ft8,ft4,ft11,fs2
	fmadd.s	ft3,ft3,ft10,ft8
	bne	a0,a5,.L5
.L7:
	fsw	ft3,0(a3)
	addi	a3,a3,4
	add	a1,a1,t0
	beq	a6,a3,.L1
.L47:
	bgt	a7,zero,.L6
	fmv.w.x	ft3,zero
	addi	a3,a3,4
	add	a1,a1,t0
	fsw	ft3,-4(a3)
	bne	a6,a3,.L47
.L1:
	lw	s0,28(sp)
	lw	s1,24(sp)
	flw	fs2,12(sp)
	addi	sp,sp,32
	jr	ra
.L46:
	fmv.w.x	ft3,zero
	addi	a3,a3,4
	add	a1,a1,t0
	fsw	ft3,-4(a3)
	bne	a6,a3,.L40
.L39:
	ret
	.size	kernel, .-kernel
