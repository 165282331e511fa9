	.text
	.balign	16
	.globl	kernel
	.type	kernel, @function
kernel:
	addi	a5,a1,95
	div	t0,a5,a1
	li	a1,96
	li	a3,80
	mul	a4,t0,a0
	add	t1,t0,a4
	ble	t1,a1,.L2
	li	t1,96
.L2:
	bge	a4,t1,.L40
	ble	a3,zero,.L40
	mul	t2,a3,a4
	addi	sp,sp,-32
	li	a0,8192
	li	a6,32768
	sw	s0,28(sp)
	addi	s0,a0,-192
	add	a7,a4,s0
	addi	a5,a6,-768
	sw	s1,24(sp)
	addi	s1,a6,32
	slli	a1,t2,2
	li	t2,-32768
	slli	t0,a7,2
	add	a6,a2,s1
	slli	a7,a3,2
	slli	t1,t1,2
	add	a3,a2,a5
	addi	s0,t2,-32
	add	a0,a6,a7
	add	a4,a2,t0
	add	t1,a3,t1
	sw	s0,0(sp)
	mv	a6,a2
.L4:
	add	a5,a6,s1
	sub	a2,a0,a5
	addi	t0,a2,-4
	srli	a3,t0,2
	lw	a2,0(sp)
	addi	t2,a3,1
	andi	s0,t2,7
	add	a3,a1,a2
	beq	s0,zero,.L38
	li	t0,1
	beq	s0,t0,.L28
	li	t2,2
	beq	s0,t2,.L29
	li	a2,3
	beq	s0,a2,.L30
	li	t0,4
	beq	s0,t0,.L31
	li	t2,5
	beq	s0,t2,.L32
	li	a2,6
	beq	s0,a2,.L33
	flw	ft4,0(a5)
	flw	ft3,0(a4)
	add	s0,a5,a3
	addi	a5,a5,4
	fmul.s	ft8,ft3,ft4
	fsw	ft8,0(s0)
.L33:
	flw	ft9,0(a5)
	flw	ft10,0(a4)
	add	t0,a5,a3
	addi	a5,a5,4
	fmul.s	ft11,ft10,ft9
	fsw	ft11,0(t0)
.L32:
	flw	ft4,0(a5)
	flw	ft3,0(a4)
	add	t2,a5,a3
	addi	a5,a5,4
	fmul.s	ft8,ft3,ft4
	fsw	ft8,0(t2)
.L31:
	flw	ft9,0(a5)
	flw	ft10,0(a4)
	add	a2,a5,a3
	addi	a5,a5,4
	fmul.s	ft11,ft10,ft9
	fsw	ft11,0(a2)
.L30:
	flw	ft4,0(a5)
	flw	ft3,0(a4)
	add	s0,a5,a3
	addi	a5,a5,4
	fmul.s	ft8,ft3,ft4
	fsw	ft8,0(s0)
.L29:
	flw	ft9,0(a5)
	flw	ft10,0(a4)
	add	t0,a5,a3
	addi	a5,a5,4
	fmul.s	ft11,ft10,ft9
	fsw	ft11,0(t0)
.L28:
	flw	ft4,0(a5)
	flw	ft3,0(a4)
	add	t2,a5,a3
	addi	a5,a5,4
	fmul.s	ft8,ft3,ft4
	fsw	ft8,0(t2)
	beq	a5,a0,.L36
.L38:
	sw	a7,4(sp)
	sw	a1,8(sp)
	sw	t1,12(sp)
.L5:
	flw	ft9,0(a5)
	flw	ft10,0(a4)
	add	a2,a5,a3
	addi	a5,a5,32
	fmul.s	ft11,ft10,ft9
	fsw	ft11,0(a2)
	flw	ft4,-28(a5)
	flw	ft3,0(a4)
	fmul.s	ft8,ft3,ft4
	fsw	ft8,4(a2)
	flw	ft9,-24(a5)
	flw	ft10,0(a4)
	fmul.s	ft11,ft10,ft9
	fsw	ft11,8(a2)
	flw	ft4,-20(a5)
	flw	ft3,0(a4)
	fmul.s	ft8,ft3,ft4
	fsw	ft8,12(a2)
	flw	ft9,-16(a5)
	flw	ft10,0(a4)
	fmul.s	ft11,ft10,ft9
	fsw	ft11,16(a2)
	flw	ft4,-12(a5)
	flw	ft3,0(a4)
	fmul.s	ft8,ft3,ft4
	fsw	ft8,20(a2)
	flw	ft9,-8(a5)
	flw	ft10,0(a4)
	fmul.s	ft11,ft10,ft9
	fsw	ft11,24(a2)
	flw	ft4,-4(a5)
	flw	ft3,0(a4)
	fmul.s	ft8,ft3,ft4
	fsw	ft8,28(a2)
	bne	a5,a0,.L5
	lw	a7,4(sp)
	lw	a1,8(sp)
	lw	t1,12(sp)
.L36:
	addi	a4,a4,4
	add	a1,a1,a7
	bne	a4,t1,.L4
	lw	s0,28(sp)
	lw	s1,24(sp)
	addi	sp,sp,32
	jr	ra
.L40:
	ret
	.size	kernel, .-kernel
