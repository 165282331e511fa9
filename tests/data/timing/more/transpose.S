	.text
	.balign	16
	.globl	kernel
	.type	kernel, @function
kernel:
	addi	t1,a1,63
	div	t0,t1,a1
	li	a5,64
	mv	a1,a5
	mul	a4,t0,a0
	add	t1,t0,a4
	ble	t1,a5,.L2
	li	t1,64
.L2:
	bge	a4,t1,.L45
	ble	a1,zero,.L45
	mul	a0,a1,a4
	addi	sp,sp,-32
	li	t2,4096
	sw	s0,28(sp)
	add	s0,a4,t2
	neg	a6,a1
	sw	s1,24(sp)
	slli	a3,a1,2
	slli	s1,s0,2
	add	a7,a2,s1
	add	a1,a0,a1
	slli	a0,a1,2
	li	a5,3
	slli	t0,a6,3
	add	s0,a2,a0
	sw	a4,8(sp)
	sw	a7,12(sp)
.L4:
	lw	a0,12(sp)
	lw	a6,8(sp)
	mv	a2,s0
	mv	t2,a5
.L7:
	sub	a1,a2,a3
	sub	a5,a2,a1
	addi	a4,a5,-4
	srli	s1,a4,2
	addi	a7,s1,1
	andi	a7,a7,7
	mv	a4,a0
	mv	a5,a1
	beq	a7,zero,.L43
	li	s1,1
	beq	a7,s1,.L32
	li	s1,2
	beq	a7,s1,.L33
	li	s1,3
	beq	a7,s1,.L34
	li	s1,4
	beq	a7,s1,.L35
	li	s1,5
	beq	a7,s1,.L36
	li	s1,6
	beq	a7,s1,.L37
	flw	ft3,0(a1)
	addi	a5,a1,4
	add	a4,a0,a3
	fsw	ft3,0(a0)
.L37:
	flw	ft4,0(a5)
	addi	a5,a5,4
	fsw	ft4,0(a4)
	add	a4,a4,a3
.L36:
	flw	ft8,0(a5)
	addi	a5,a5,4
	fsw	ft8,0(a4)
	add	a4,a4,a3
.L35:
	flw	ft9,0(a5)
	addi	a5,a5,4
	fsw	ft9,0(a4)
	add	a4,a4,a3
.L34:
	flw	ft10,0(a5)
	addi	a5,a5,4
	fsw	ft10,0(a4)
	add	a4,a4,a3
.L33:
	flw	ft11,0(a5)
	addi	a5,a5,4
	fsw	ft11,0(a4)
	add	a4,a4,a3
.L32:
	flw	ft3,0(a5)
	addi	a5,a5,4
	fsw	ft3,0(a4)
	add	a4,a4,a3
	beq	a5,a2,.L41
.L43:
	sw	t1,0(sp)
	sw	a6,4(sp)
	mv	s1,a0
.L5:
	flw	ft4,0(a5)
	add	a6,a4,a3
	add	a0,a6,a3
	fsw	ft4,0(a4)
	flw	ft8,4(a5)
	add	a4,a0,a3
	addi	a5,a5,32
	fsw	ft8,0(a6)
	flw	ft9,-24(a5)
	add	t1,a4,a3
	add	a7,t1,a3
	fsw	ft9,0(a0)
	flw	ft10,-20(a5)
	add	a6,a7,a3
	add	a0,a6,a3
	fsw	ft10,0(a4)
	flw	ft11,-16(a5)
	add	a4,a0,a3
	fsw	ft11,0(t1)
	flw	ft3,-12(a5)
	fsw	ft3,0(a7)
	flw	ft4,-8(a5)
	fsw	ft4,0(a6)
	flw	ft8,-4(a5)
	fsw	ft8,0(a0)
	bne	a5,a2,.L5
	lw	t1,0(sp)
	lw	a6,4(sp)
	mv	a0,s1
.L41:
	addi	a6,a6,1
	addi	a0,a0,4
	sub	a2,a1,t0
	bne	t1,a6,.L7
	addi	a5,t2,-1
	bne	a5,zero,.L4
	lw	s0,28(sp)
	lw	s1,24(sp)
	addi	sp,sp,32
	jr	ra
.L45:
	ret
	.size	kernel, .-kernel
